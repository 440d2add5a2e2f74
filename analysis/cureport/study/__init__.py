"""The study file: what it may say, and how it is loaded."""

from cureport.study.loading import BUNDLED_STUDIES, files, load_study, portable, study_from
from cureport.study.schema import Study

__all__ = ["BUNDLED_STUDIES", "Study", "files", "load_study", "portable", "study_from"]

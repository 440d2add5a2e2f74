"""The bundled studies' data. The synthetic ones are generated into the cache when first needed."""

from cureport.examples.catalogue import Origin, origin_of, path_of

__all__ = ["Origin", "origin_of", "path_of"]

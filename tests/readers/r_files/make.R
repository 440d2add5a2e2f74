# Writes the files beside it, whose patients are invented. Run: Rscript make.R
cases <- data.frame(
  months = c(12.5, 3, 40, NA),
  died = c(TRUE, FALSE, TRUE, NA),
  stage = factor(c("Tardif", "Précoce", NA, "Tardif"), c("Tardif", "Précoce", "Unused")),
  nodes = c(0L, NA, 3L, 12L),
  clinic = c("Århus", NA, "Oslo", "Oslo"),
  diagnosed = as.Date(c("2007-03-25", "2008-01-02", NA, "2010-06-01")),
  seen = as.POSIXct("2011-01-01 00:30", tz = "Europe/Oslo")
)
cases$arm <- haven::labelled(c(1, 2, 2, 1), c(Control = 1, Treated = 2))
cases$outcome <- survival::Surv(cases$months, cases$died)
cases$notes <- list(1, "a", NULL, 1:2)
saveRDS(cases, "gzip.rds")
saveRDS(tibble::as_tibble(cases), "tibble.rds", compress = "xz")
saveRDS(cases, "version_2.rds", compress = FALSE, version = 2)
others <- data.frame(months = 1:2, died = 1:0)
seed <- 1
save(seed, cases, others, file = "several.rda", compress = "bzip2")

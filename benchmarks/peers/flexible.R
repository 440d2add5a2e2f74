# Maximum-likelihood fits by rstpm2 and flexsurv, on rstpm2's colon and brcancer.
# Rscript flexible.R FOLDER writes the data as they were fitted, and peers.csv. The data are not ours to distribute.
suppressPackageStartupMessages({library(rstpm2); library(flexsurv)})
folder <- commandArgs(TRUE)[1]

# Entry times and examinations are made from each patient's own values, so that a test can make them again.
observed <- function(d, entry, gap, offset) {
  d$entry <- entry
  before <- floor((d$years - offset) / gap) * gap + offset
  after <- before + gap
  d$left <- pmax(before, 0)
  d$right <- ifelse(d$event == 1, after, NA)
  d
}
breast <- with(rstpm2::brcancer, data.frame(years = rectime / 365.25, event = censrec, age = x1, hormone = hormon, nodes = x5))
breast <- observed(breast, breast$age %% 5 / 4, 0.5, breast$nodes %% 3 / 6)
colon <- with(rstpm2::colon, data.frame(
  years = as.numeric(exit - dx) / 365.25, event = as.numeric(grepl("Dead", status)), age, sex, stage, agegrp, dx,
  female = as.numeric(sex == "Female"), distant = as.numeric(stage == "Distant"), recent = as.numeric(yydx >= 1985)
))
colon <- observed(colon, pmax(as.numeric(as.Date("1982-01-01") - colon$dx) / 365.25, 0), 0.5, colon$age %% 3 / 6)
cell <- with(colon, paste(as.integer(sex), pmin(floor(age + 0.5 + years), 99), format(dx + years * 365.25, "%Y")))
colon$rate <- popmort$rate[match(cell, with(popmort, paste(sex, age, year)))]
write.csv(colon, file.path(folder, "colon.csv"), row.names = FALSE, na = "")
write.csv(breast, file.path(folder, "breast.csv"), row.names = FALSE, na = "")
write.csv(popmort, file.path(folder, "popmort.csv"), row.names = FALSE)

rows <- list()
record <- function(data, case, terms, values) rows[[length(rows) + 1]] <<- data.frame(data, case, term = terms, value = unname(values))
for (name in c("breast", "colon")) {
  d <- get(name)
  x <- if (name == "breast") c("age", "hormone", "nodes") else c("age", "female", "distant", "recent")
  outcomes <- c(plain = "Surv(years, event)", entry = "Surv(entry, years, event)", interval = 'Surv(from, right, type = "interval2")')
  for (kind in names(outcomes)) {
    d$from <- ifelse(d$left > 0, d$left, NA)
    used <- switch(kind, plain = d, entry = d[d$years > d$entry, ], interval = d[d$left > 0 | d$event == 1, ])
    formula <- as.formula(paste(outcomes[[kind]], "~", paste(x, collapse = " + ")))
    for (latency in c("weibull", if (kind == "plain") c("gompertz", "generalised-gamma"))) {
      dist <- c(weibull = "weibullPH", gompertz = "gompertz", `generalised-gamma` = "gengamma")[[latency]]
      fit <- flexsurvreg(formula, data = used, dist = dist, control = list(reltol = 1e-13, maxit = 5000))
      own <- if (dist == "gengamma") c(fit$res["mu", 1], fit$res[c("sigma", "Q"), 1]) else c(log(fit$res[2, 1]), fit$res["shape", 1])
      record(name, paste(latency, kind), c(x, c("intercept", "shape", "skew")[seq_along(own)]), c(fit$res[x, 1], own))
    }
    if (kind == "interval") {
      # Neither package finds starting values for these intervals, so they come from the exact times. The optimiser
      # also stops short unless age is scaled.
      scaled <- function(d) transform(d, age = (age - 65) / 10)
      exact <- flexsurvspline(update(formula, Surv(years, event) ~ .), data = scaled(d), k = 3)
      spline <- flexsurvspline(
        formula, data = scaled(used), knots = exact$knots[2:4], bknots = exact$knots[c(1, 5)], inits = coef(exact),
        control = list(reltol = 1e-13, maxit = 5000)
      )
      found <- coef(spline)[x] / ifelse(x == "age", 10, 1)
    } else found <- coef(stpm2(formula, data = used, df = 5))[x]
    record(name, paste("spline", kind), x, found)
  }
  formula <- as.formula(paste("Surv(years, event) ~", paste(x, collapse = " + ")))
  fit <- flexsurvreg(formula, anc = list(shape = as.formula(paste("~", x[3]))), data = d, dist = "weibullPH", control = list(reltol = 1e-13, maxit = 5000))
  record(name, "weibull shape", c(x, "on shape"), fit$res[c(x, paste0("shape(", x[3], ")")), 1])
}
record("colon", "spline relative", x, coef(stpm2(formula, data = colon, df = 5, bhazard = colon$rate))[x])

times <- c(1, 3, 5)
late <- summary(survfit(Surv(entry, years, event) ~ 1, breast[breast$years > breast$entry, ]), times)
record("breast", "Kaplan-Meier entry", c(times, paste("se", times)), c(late$surv, late$std.err))
write.csv(do.call(rbind, rows), file.path(folder, "peers.csv"), row.names = FALSE)

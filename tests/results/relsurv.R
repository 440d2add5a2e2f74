# Prints the reference values in test_survival.py, which builds the same synthetic patients.
library(relsurv)
year <- 365.24
spread <- function(step) (1:600 * sqrt(step)) %% 1
patients <- data.frame(age = (40 + 50 * spread(2)) * year, sex = 1 + (1:600 %% 2), year = as.Date("2000-01-01"))
death <- -log(spread(3)) * (14 - 12 * spread(2)) * year
censoring <- (1 + 9 * spread(5)) * year
patients$time <- pmin(death, censoring)
patients$event <- as.integer(death <= censoring)

men <- matrix(exp(-1.3 * exp(-9.5 + 0.09 * 0:110)), 111, 2)
women <- matrix(exp(-exp(-9.5 + 0.09 * 0:110)), 111, 2)
table <- transrate(men, women, yearlim = c(1990, 1991))
net <- rs.surv(Surv(time, event) ~ 1, patients, table, method = "pohar-perme", type = "kaplan-meier",
               add.times = c(1, 3, 5) * year)
plain <- survfit(Surv(time, event) ~ 1, patients, conf.type = "log-log")
for (fit in list(net, plain)) {
  print(as.data.frame(summary(fit, times = c(1, 3, 5) * year)[c("surv", "lower", "upper", "n.risk")]), digits = 8)
}
print(c(packageVersion("relsurv"), packageVersion("survival")))

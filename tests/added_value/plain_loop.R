# One resample of the added-value analysis, written the obvious way: one coxph per gene.
# Run in a folder that plain_loop.py has filled.
library(survival)
settings <- read.csv("settings.csv")
d <- read.csv("patients.csv", stringsAsFactors = TRUE)
genes <- matrix(readBin("expression.bin", "double", nrow(d) * settings$genes), nrow(d), byrow = TRUE)
variables <- grep("^v", names(d), value = TRUE)
training <- which(!is.na(d$inner_fold))
held_out <- which(is.na(d$inner_fold))
seconds_screening <- 0

gene_score <- function(rows, new) {
  started <- proc.time()[["elapsed"]]
  y <- Surv(d$time[rows], d$status[rows] == 1)
  z <- numeric(ncol(genes))
  for (j in seq_along(z)) {
    fit <- coxph(y ~ genes[rows, j])
    z[j] <- sign(coef(fit)) * sqrt(fit$score)
  }
  seconds_screening <<- seconds_screening + proc.time()[["elapsed"]] - started
  top <- head(order(-abs(z)), settings$selected)
  known <- scale(genes[rows, top])
  unknown <- scale(genes[new, top, drop = FALSE], attr(known, "scaled:center"), attr(known, "scaled:scale"))
  drop(unknown %*% z[top]) / sd(known %*% z[top])
}

held_out_risk <- function(terms) {
  if (!any(d$status == 2)) {
    fit <- coxph(reformulate(terms, "Surv(time, status)"), d[training, ], model = TRUE)
    return(1 - drop(summary(survfit(fit, d[held_out, ]), times = settings$horizon)$surv))
  }
  x <- model.matrix(reformulate(terms), d)[, -1, drop = FALSE]
  fit <- cmprsk::crr(d$time[training], d$status[training], x[training, ], variance = FALSE)
  curves <- predict(fit, x[held_out, , drop = FALSE])
  curves[findInterval(settings$horizon, curves[, 1]), -1]
}

started <- proc.time()[["elapsed"]]
d$score <- NA
for (rows in split(training, d$inner_fold[training])) {
  d$score[rows] <- gene_score(setdiff(training, rows), rows)
}
d$score[held_out] <- gene_score(training, held_out)
risks <- sapply(list(clinical = variables, marker = "score", combined = c(variables, "score")), held_out_risk)
seconds <- proc.time()[["elapsed"]] - started

write.csv(risks, "risks.csv", row.names = FALSE)
write.csv(data.frame(screening = seconds_screening, other = seconds - seconds_screening), "seconds.csv")

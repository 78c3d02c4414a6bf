# A data frame with placeholder names. A column with levels holds codes counted from 0.
as_frame <- function(x, levels) {
  columns <- lapply(seq_along(levels), function(j) {
    if (levels[j] == 0) return(x[, j])
    structure(as.integer(x[, j]) + 1L, levels = as.character(seq_len(levels[j])), class = "factor")
  })
  names(columns) <- sprintf("v%d", seq_along(columns))
  list2DF(columns, nrow(x))
}

logit_family <- binomial()

# Formula, outcome, data and fit share this frame, which is where stepAIC refits.
stepwise_logistic <- function(x, levels, y, direction, penalty) {
  frame <- as_frame(x, levels)
  variables <- names(frame)
  full <- reformulate(c("1", variables), "y", env = environment())
  start <- if (direction == "forward") y ~ 1 else full
  # Each step would otherwise build the design matrix twice, and search for terms to add.
  fit <- timed(glm(start, logit_family, frame, x = TRUE))
  scope <- if (direction == "backward") list() else full
  step_aic <- MASS::stepAIC
  # A binomial's scale is 1. Unless told so, stepAIC summarises every model to find it.
  fit <- timed(step_aic(fit, scope, scale = 1, direction = direction, trace = 0, k = penalty))
  logistic_summary(fit, match(attr(fit$terms, "term.labels"), variables))
}

# Of the one-variable models, the first whose AIC is within `tolerance` of the smallest.
best_single_glm <- function(x, levels, y, tolerance) {
  binary <- all(y == 0 | y == 1)
  family <- if (binary) logit_family else gaussian()
  fits <- lapply(seq_along(levels), function(j) {
    columns <- if (levels[j] == 0) x[, j] else outer(x[, j], seq_len(levels[j] - 1), "==")
    design <- cbind(1, columns)
    timed(glm.fit(design, y, family = family))
  })
  aic <- vapply(fits, `[[`, 0, "aic")
  best <- which(aic <= min(aic) + tolerance)[1]
  empty <- if (binary) fits[[1]]$null.deviance + 2 else glm.fit(y * 0 + 1, y)$aic
  c(logistic_summary(fits[[best]], best), list(aic_gain = empty - aic[best]))
}

logistic_summary <- function(fit, columns) {
  list(columns = columns - 1, coefficients = unname(fit$coefficients), separated = separated(fit))
}

# glm often stops without a warning under separation. At a true maximum a further Newton step
# moves no linear predictor; under separation it moves some by about 1, however often it is taken.
separated <- function(fit) {
  root <- sqrt(fit$weights)
  !fit$converged || max(abs(qr.fitted(fit$qr, root * fit$residuals) / root)) > 0.1
}

# A new intercept or baseline hazard for a linear predictor whose slope is held at 1.
# The reply has the form of those in regression.R.

# What glm(status ~ offset(predictor)) solves. Its own steps diverge on an overconfident predictor.
logistic_baseline <- function(predictor, status) {
  excess <- function(intercept) sum(plogis(intercept + predictor) - status)
  limits <- qlogis(mean(status)) - rev(range(predictor)) + c(-1, 1)
  held_at_one(timed(uniroot(excess, limits, tol = 1e-12))$root, NULL)
}

cox_baseline <- function(predictor, status, time) {
  held_at_one(-mean(predictor), efron_hazard(exp(predictor - mean(predictor)), status, time))
}

fine_gray_baseline <- function(predictor, status, time) {
  centred <- cbind(predictor - mean(predictor))
  fit <- timed(cmprsk::crr(time, status, centred, init = 1, maxiter = 0, variance = FALSE))
  held_at_one(-mean(predictor), cumsum(fit$bfitj))
}

held_at_one <- function(intercept, hazard) {
  reply <- list(coefficients = 1, errors = NA_real_, intercept = intercept, infinite = FALSE)
  reply$hazard <- hazard
  reply
}

# limma's moderated t, from the summaries that lmFit would have made of one coefficient.
moderated_tests <- function(effect, sigma, unscaled, df) {
  e_bayes <- limma::eBayes
  fit <- timed(e_bayes(list(
    coefficients = matrix(effect), stdev.unscaled = matrix(unscaled, length(effect)),
    sigma = sigma, df.residual = rep(df, length(effect))
  )))
  p <- drop(fit$p.value)
  list(t = drop(fit$t), p = p, fdr = p.adjust(p, "BH"), null_share = limma::propTrueNull(p))
}

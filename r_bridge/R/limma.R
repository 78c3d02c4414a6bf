# Each row is one set of gene variances; NaN marks a gene that limma is not to see.
squeeze_variances <- function(variances, df) {
  squeeze <- limma::squeezeVar
  for (i in seq_len(nrow(variances))) {
    row <- variances[i, ]
    seen <- which(!is.na(row))
    if (length(seen)) variances[i, seen] <- timed(squeeze(row[seen], df[i]))$var.post
  }
  variances
}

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

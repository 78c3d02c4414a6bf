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

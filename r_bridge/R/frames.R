# A data frame with placeholder names. A column with levels holds codes counted from 0.
as_frame <- function(x, levels) {
  columns <- lapply(seq_along(levels), function(j) {
    if (levels[j] == 0) return(x[, j])
    structure(as.integer(x[, j]) + 1L, levels = as.character(seq_len(levels[j])), class = "factor")
  })
  names(columns) <- sprintf("v%d", seq_along(columns))
  list2DF(columns, nrow(x))
}

# Times one step of the plain script's inner leave-one-out, using that script's own functions.
arguments <- commandArgs(trailingOnly = TRUE)
for (statement in parse(arguments[1])) {
  value <- if (identical(statement[[1]], quote(`<-`))) statement[[3]]
  if (is.call(value) && identical(value[[1]], quote(`function`))) eval(statement)
}
settings <- list(ranking = "fold-change", n_genes = 1000)
patients <- as.integer(arguments[2])
values <- readBin("values", "double", patients * (1 + as.integer(arguments[3])))
y <- values[seq_len(patients)]
x <- matrix(values[-seq_len(patients)], ncol = patients)

cat(median(sapply(1:5, function(i) system.time(gcFirst = FALSE, {
  without <- fit_dlda(x[, -i, drop = FALSE], y[-i])
  dlda_class(without, x[, i, drop = FALSE])
  dlda_score(without, x[, i, drop = FALSE])
})[["elapsed"]])))

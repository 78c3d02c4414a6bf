# Makes the files in this folder from made-up numbers. Run it here, in an R that has
# Biobase, SummarizedExperiment, limma and haven; the tests read them in an R that need not.
suppressPackageStartupMessages({
  library(Biobase)
  library(SummarizedExperiment)
  library(limma)
})
samples <- c("007", "07", "1E5", "S-4", "S-5", "S-6")
values <- matrix(1:18 / 4, 3, dimnames = list(c("NA", "HLA-A", "TP53"), samples))
patients <- data.frame(
  age = c(50L, 61L, NA, 47L, 70L, 58L), grade = factor(c(1, 2, 3, 1, 2, 3)),
  site = c("c\u00f4lon", "rectum"), poor = c(TRUE, FALSE), row.names = samples
)
set <- ExpressionSet(values, AnnotatedDataFrame(patients))
saveRDS(set, "expression-set.rds")
saveRDS(list(GSE1_series_matrix.txt.gz = set), "geoquery-list.rds")
columns <- DataFrame(patients)
columns$site <- Rle(columns$site)
saveRDS(SummarizedExperiment(list(logged = values), colData = columns), "experiment.rds")
ranges <- setNames(GRanges("chr1", IRanges(1:3, width = 5)), rownames(values))
assays <- list(counts = unname(values) * 4, logged = unname(values))
saveRDS(SummarizedExperiment(assays, rowRanges = ranges, colData = columns), "two-assays.rds")
saveRDS(new("EList", list(E = values, targets = patients)), "elist.rds", compress = "xz")
unrelated <- function() NULL
save(values, patients, unrelated, file = "workspace.RData", compress = "bzip2")
haven::write_sas(data.frame(
  id = c("007", "b", "c", "d", "e", "f"), age = c(50, 60, 70, 90, 999, NA),
  type = c(1, 2, 3, 1, 2, 9), dead = c(0, 1, 1, 0, 1, 0), seen = as.Date("2020-01-31")
), "patients.sas7bdat")

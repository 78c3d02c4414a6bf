write_data_frame <- function(path, names, logical, ...) {
  columns <- Map(function(column, is_logical) {
    column[if (is.character(column)) column == "" else is.nan(column)] <- NA
    if (is_logical) as.logical(column) else column
  }, list(...), logical)
  saveRDS(list2DF(setNames(columns, names)), path)
}

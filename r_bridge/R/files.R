# Bioconductor objects are read through their attributes, never through a generic function, since
# dispatch would try to load the package that defines the class, which need not be installed.

read_table <- function(path, workspace, part, name) {
  objects <- if (workspace) read_workspace(path) else list(readRDS(path))
  tables <- tables_in_list(objects, part)
  labels <- names(tables)
  if (!is.null(name)) {
    steps <- strsplit(as.character(labels), "$", fixed = TRUE)
    tables <- tables[labels == name | vapply(steps, function(step) name %in% step, NA)]
  } else if (length(tables) > 1) {
    # A workspace often has the expression as a matrix and the patients as a data frame.
    usual <- vapply(tables, is.matrix, NA) == (part == "expression")
    if (any(usual)) tables <- tables[usual]
  }
  if (length(tables) != 1) return(list(choices = as.character(labels)))
  c(list(name = names(tables)), plain_table(tables[[1]]))
}

read_workspace <- function(path) {
  objects <- new.env(parent = emptyenv())
  load(path, objects)
  as.list.environment(objects, sorted = TRUE)
}

# The matrices and data frames that could be this part of a cohort, named by where they were found.
tables_in_list <- function(objects, part) {
  labels <- if (is.null(names(objects))) character(length(objects)) else names(objects)
  if (length(objects) > 1) labels[labels == ""] <- which(labels == "")
  tables <- list()
  for (i in seq_along(objects)) {
    inner <- tables_in(objects[[i]], part)
    if (!length(inner)) next
    names(inner) <- gsub("^[$]|[$]$", "", paste0(labels[i], "$", names(inner)))
    tables <- c(tables, inner)
  }
  tables
}

tables_in <- function(object, part) {
  slots <- attributes(object)
  one <- function(table) if (!is.null(table)) structure(list(table), names = "")
  if (!is.null(slots[["assayData"]])) {
    if (part == "clinical") return(one(attr(slots$phenoData, "data")))
    assays <- as.list(slots$assayData)
    return(tables_in_list(if (is.null(assays[["exprs"]])) assays else assays["exprs"], part))
  }
  if (!is.null(slots[["colData"]])) {
    if (part == "clinical") return(one(as_data_frame(slots$colData)))
    return(experiment_assays(slots))
  }
  if (all(c("listData", "nrows") %in% names(slots))) return(one(as_data_frame(object)))
  if (any(slots[["class"]] %in% c("EList", "EListRaw", "DGEList"))) {
    return(one(limma_table(object, part)))
  }
  if (isS4(object)) return(NULL)
  if (is.matrix(object) || is.data.frame(object)) return(one(object))
  if (is.list(object) && !is.object(object)) tables_in_list(object, part)
}

experiment_assays <- function(slots) {
  # Older versions keep the assays in a reference class, which is an environment.
  store <- attr(slots$assays, ".xData")
  data <- if (is.null(store)) attr(slots$assays, "data") else store[[".->data"]]
  ranges <- slots[["rowRanges"]]
  genes <- Find(is.character, list(
    slots[["NAMES"]], attr(attr(ranges, "ranges"), "NAMES"),
    attr(attr(ranges, "partitioning"), "NAMES")
  ))
  lapply(tables_in_list(attr(data, "listData"), "expression"), function(assay) {
    dimnames(assay) <- list(genes, Find(is.character, list(attr(slots$colData, "rownames"))))
    assay
  })
}

limma_table <- function(object, part) {
  field <- function(...) Find(Negate(is.null), lapply(c(...), function(f) .subset2(object, f)))
  values <- field("E", "counts")
  if (part == "clinical") {
    samples <- field("targets", "samples")
    if (!is.null(samples) && .row_names_info(samples) < 0) rownames(samples) <- colnames(values)
    return(samples)
  }
  if (is.null(rownames(values)) && !is.null(field("genes"))) {
    return(data.frame(field("genes"), values, check.names = FALSE))
  }
  values
}

# S4Vectors' DataFrame.
as_data_frame <- function(object) {
  columns <- lapply(attr(object, "listData"), function(column) {
    runs <- attr(column, "lengths")
    if (isS4(column) && !is.null(runs)) rep(attr(column, "values"), runs) else column
  })
  rows <- attr(object, "rownames")
  if (!is.character(rows)) rows <- .set_row_names(attr(object, "nrows"))
  structure(columns, class = "data.frame", row.names = rows)
}

plain_table <- function(table) {
  if (is.matrix(table) && is.numeric(table)) {
    names <- if (is.null(colnames(table))) seq_len(ncol(table)) else colnames(table)
    return(list(
      row_names = as_labels(rownames(table)), column_names = as_labels(names),
      columns = unclass(table), factors = integer()
    ))
  }
  if (is.matrix(table)) table <- as.data.frame(table)
  rows <- attr(table, "row.names")
  columns <- Filter(function(x) !isS4(x) && is.atomic(x) && NCOL(x) == 1, unclass(table))
  list(
    row_names = if (.row_names_info(table) > 0) as_labels(rows),
    column_names = as_labels(names(columns)),
    columns = unname(lapply(columns, plain_column)),
    factors = unname(which(vapply(columns, is.factor, NA)))
  )
}

plain_column <- function(column) {
  if (is.factor(column) || inherits(column, c("Date", "POSIXct", "integer64"))) {
    column <- as.character(column)
  }
  column <- as.vector(unclass(column))
  if (is.numeric(column)) as.double(column) else enc2utf8(as.character(column))
}

# An id is never missing: R reads a gene named NA as if it were.
as_labels <- function(names) {
  if (!is.null(names)) enc2utf8(ifelse(is.na(names), "NA", as.character(names)))
}

log_counts <- function(counts, sizes) unname(limma::voom(counts, lib.size = sizes)$E)

# The forest travels as bytes, so that Python holds no R object.
grow_forest <- function(x, levels, y) {
  frame <- as_frame(x, levels)
  outcome <- factor(y, c(0, 1))
  random_forest <- randomForest::randomForest
  serialize(timed(random_forest(frame, outcome)), NULL, xdr = FALSE)
}

forest_votes <- function(forest, x, levels) {
  loadNamespace("randomForest")
  forest <- unserialize(forest)
  frame <- as_frame(x, levels)
  unname(timed(predict(forest, frame, type = "prob"))[, 2])
}

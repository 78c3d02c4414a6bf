# Every call from Python comes through here. R may be the user's own, so nothing is left changed.
# It returns the value and the distinct warnings, or else a named list that says what went wrong.
guarded_call <- function(.name, .seed, ...) {
  previous <- options(
    contrasts = c("contr.treatment", "contr.poly"), na.action = "na.fail", OutDec = "."
  )
  restore_random_state <- keep_random_state()
  on.exit({
    options(previous)
    restore_random_state()
  })
  if (!is.null(.seed)) set.seed(.seed, "Mersenne-Twister", "Inversion", "Rejection")
  collect_now_and_then()

  warnings <- character()
  collect <- function(condition) {
    text <- conditionMessage(condition)
    if (!any(warnings == text)) warnings <<- c(warnings, text)
    invokeRestart("muffleWarning")
  }
  tryCatch(
    list(withCallingHandlers(get(.name, mode = "function")(...), warning = collect), warnings),
    interrupt = function(condition) list(interrupted = TRUE),
    error = function(condition) {
      absent <- if (inherits(condition, "packageNotFoundError")) condition$package
      list(error = conditionMessage(condition), missing_package = absent)
    }
  )
}

keep_random_state <- function() {
  state <- globalenv()$.Random.seed
  kinds <- if (is.null(state)) RNGkind()
  function() {
    if (!is.null(state)) {
      assign(".Random.seed", state, envir = globalenv())
      # Drawing nothing loads the state into the generator, from which reticulate writes it back.
      sample.int(1, 0)
    } else if (!is.null(globalenv()$.Random.seed)) {
      suppressWarnings(RNGkind(kinds[1], kinds[2], kinds[3]))
      rm(".Random.seed", envir = globalenv())
    }
  }
}

# Wraps R's own fitting functions, whose time is the floor that the benchmarks report.
seconds_fitting <- 0
timed <- function(fit) {
  start <- unclass(Sys.time())
  force(fit)
  seconds_fitting <<- seconds_fitting + (unclass(Sys.time()) - start)
  fit
}

fitting_seconds <- function() seconds_fitting

versions <- function() {
  packages <- c("MASS", "randomForest", "survival", "cmprsk", "limma", "glmnet", "ranger")
  installed <- Filter(function(name) nzchar(system.file(package = name)), packages)
  c(
    list(R = as.character(getRversion())),
    sapply(installed, function(name) as.character(utils::packageVersion(name)), simplify = FALSE)
  )
}

# Small fits would slowly fill R's heap, over 100 MB of it once survival is loaded, with garbage.
calls_made <- 0
collect_now_and_then <- function() {
  calls_made <<- calls_made + 1
  if (calls_made %% 100 == 0) gc(FALSE, full = FALSE)
}

collect_garbage <- function() {
  gc(FALSE)
  NULL
}

uniform_draws <- function(count) runif(count)

load_package <- function(package) unname(getNamespaceVersion(loadNamespace(package)))

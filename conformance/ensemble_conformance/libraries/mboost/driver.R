# mboost's glmboost as a subject: Rscript driver.R ../protocol.R
source(commandArgs(TRUE))

FAMILIES <- c(
  squared = "Gaussian()", absolute = "Laplace()", huber = "Huber(d)", huber_adaptive = "Huber()",
  binomial = "Binomial()", exponential = "AdaExp()"
)
CLASSIFIERS <- c("binomial", "exponential")

create_offer <- function(loss) {
  list(
    algorithm = "gradient_boosting", loss = loss, learner = "linear", estimator = FAMILIES[[loss]],
    sample_weight = TRUE, refit = TRUE, labels = loss %in% CLASSIFIERS
  )
}

train_model <- function(case, family) {
  y <- if (case$loss %in% CLASSIFIERS) as_classes(case) else as.double(case$y)
  mboost::glmboost(
    y ~ ., data.frame(case$X, y),
    weights = case$sample_weight, family = family,
    control = mboost::boost_control(mstop = case$rounds, nu = case$learning_rate)
  )
}

fit_case <- function(case) {
  family <- eval(str2lang(FAMILIES[[case$loss]]), list(d = case$huber_delta), asNamespace("mboost"))
  previous <- if (!is.null(case$previous)) train_model(case$previous, family)
  model <- train_model(case, family)
  rows <- as.data.frame(case$rows)
  design <- cbind(1, case$rows)

  # The stages come from the coefficients. What predict() shows of them is verified too.
  paths <- model$coef(which = seq_len(ncol(design)), aggregate = "cumsum")
  coefficients <- rbind(0, matrix(unlist(paths), ncol = ncol(design)))
  reply <- list(
    scores = model$offset + coefficients %*% (t(design) - model$center),
    staged = t(predict(model, rows, aggregate = "cumsum")),
    details = list(columns = I(mboost::selected(model)))
  )
  if (!is.null(previous)) reply$details$previous_scores <- I(previous$fitted())
  if (case$loss %in% CLASSIFIERS) {
    reply$predictions <- as.integer(predict(model, rows, type = "class")) - 1L
  } else {
    reply$predictions <- predict(model, rows)
  }
  # AdaExp() has no response function.
  if (case$loss == "binomial") reply$probabilities <- predict(model, rows, type = "response")
  reply
}

serve("mboost", lapply(names(FAMILIES), create_offer), fit_case)

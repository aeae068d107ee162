# ada's discrete AdaBoost as a subject: Rscript driver.R ../protocol.R
source(commandArgs(TRUE))

# rpart prunes splits that leave the error as it is, so its larger trees are not greedy ones.
OFFER <- list(
  algorithm = "adaboost", learner = "tree", max_depth = 1L, estimator = "ada",
  learning_rate = TRUE, labels = TRUE,
  conventions = list(split = "gini", probability = "logistic")
)

fit_case <- function(case) {
  stump <- rpart::rpart.control(
    maxdepth = 1, cp = -1, minsplit = 0, minbucket = 1, xval = 0, maxcompete = 0, maxsurrogate = 0
  )
  y <- as_classes(case)
  model <- ada::ada(
    case$X, y,
    loss = "exponential", type = "discrete", iter = case$rounds, nu = case$learning_rate,
    bag.frac = 1, control = stump
  )
  rows <- as.data.frame(case$rows)

  # ada's weights are half those of Algorithm 2.1.
  votes <- vapply(model$model$trees, model$model$lossObj$predict.type, numeric(nrow(rows)), rows)
  steps <- rbind(0, 2 * model$model$alpha * t(votes))
  outputs <- predict(model, rows, type = "both")
  list(
    scores = apply(steps, 2, cumsum),
    predictions = match(outputs$class, levels(y)) - 1L,
    probabilities = outputs$probs[, 2]
  )
}

serve("ada", list(OFFER), fit_case)

# gbm as a subject: Rscript driver.R ../protocol.R
source(commandArgs(TRUE))

DISTRIBUTIONS <- c(
  squared = "gaussian", absolute = "laplace", binomial = "bernoulli", exponential = "adaboost"
)
CONVENTIONS <- list(
  # gbm rescales the weights, so rounding decides whether they reach one half exactly.
  absolute = list(leaf = "median", weighted_median = "any", sign_of_zero = -1),
  binomial = list(leaf = "newton"),
  exponential = list(leaf = "newton")
)

# gbm's larger trees are limited in splits, not in depth, so only stumps are offered.
create_offer <- function(loss) {
  entry <- list(
    algorithm = "gradient_boosting", loss = loss, learner = "tree", max_depth = 1L,
    estimator = DISTRIBUTIONS[[loss]], sample_weight = TRUE, log_odds = loss == "binomial",
    parameter_names = list(
      rounds = "n.trees", learning_rate = "shrinkage", max_depth = "interaction.depth"
    )
  )
  entry$conventions <- CONVENTIONS[[loss]]
  entry
}

fit_case <- function(case) {
  if (nrow(case$X) < 4) return(list(unsupported = "gbm needs at least four rows"))
  model <- gbm::gbm.fit(
    as.data.frame(case$X), case$y,
    w = case$sample_weight, distribution = DISTRIBUTIONS[[case$loss]],
    n.trees = case$rounds, shrinkage = case$learning_rate,
    interaction.depth = 1, n.minobsinnode = 1, bag.fraction = 1, verbose = FALSE
  )
  rows <- as.data.frame(case$rows)
  stages <- t(cbind(model$initF, predict(model, rows, n.trees = seq_len(case$rounds))))

  # The protocol's logistic score is half the log-odds.
  reply <- list(scores = if (case$loss == "binomial") stages / 2 else stages)
  output <- if (case$loss %in% c("squared", "absolute")) "predictions" else "probabilities"
  reply[[output]] <- predict(model, rows, n.trees = case$rounds, type = "response")
  reply
}

serve("gbm", lapply(names(DISTRIBUTIONS), create_offer), fit_case)

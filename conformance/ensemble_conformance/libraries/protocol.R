# The protocol in R. A driver sources this file, and calls serve().

# `fit_case` takes a case, in which X and rows (X, then X_query) are matrices, and returns a reply.
serve <- function(package, offers, fit_case) {
  requests <- file("stdin", "r", encoding = "UTF-8")
  on.exit(close(requests))
  require_packages(c("jsonlite", package), requests)
  version <- packageDescription(package)$Version
  hello <- list(protocol = 1L, name = package, version = version, algorithms = offers)
  while (length(line <- readLines(requests, 1))) {
    request <- jsonlite::fromJSON(line)
    reply <- tryCatch(
      if (request$op == "hello") hello else suppressWarnings(fit_case(as_case(request))),
      error = function(error) list(error = conditionMessage(error))
    )
    reply$id <- request$id
    send_line(as_json(reply))
  }
}

# Only 17 significant digits keep every bit; the default is 4 decimals.
as_json <- function(reply) {
  arrays <- names(reply) %in% c("predictions", "probabilities")
  reply[arrays] <- lapply(reply[arrays], function(values) I(as.vector(values)))
  jsonlite::toJSON(reply, digits = I(17), always_decimal = TRUE, auto_unbox = TRUE, na = "string") |>
    gsub(pattern = '"(-?)Inf"', replacement = '"\\1Infinity"') |>
    gsub(pattern = '"NA"', replacement = '"NaN"', fixed = TRUE)
}

as_case <- function(request) {
  case <- modifyList(list(learning_rate = 1), request)
  storage.mode(case$X) <- "double"
  colnames(case$X) <- paste0("x", seq_len(ncol(case$X)))
  case$rows <- rbind(case$X, if (length(case$X_query)) case$X_query)
  if (!is.null(case$previous)) case$previous <- as_case(case$previous)
  case
}

# The classes as a factor whose second level is class 1.
as_classes <- function(case) {
  factor(case$y, 0:1, if (is.null(case$labels)) 0:1 else case$labels)
}

require_packages <- function(packages, requests) {
  missing <- packages[!vapply(packages, requireNamespace, TRUE, quietly = TRUE)]
  if (length(missing)) {
    readLines(requests, 1)
    advice <- sprintf('install.packages(c(%s))', toString(sprintf('\\"%s\\"', missing)))
    send_line(sprintf('{"error": "R lacks %s. In R, run: %s"}', toString(missing), advice))
    quit()
  }
}

send_line <- function(line) {
  writeLines(line)
  flush(stdout())
}

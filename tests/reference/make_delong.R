# Stores pROC's DeLong intervals and tests for cases.csv in delong.json.
# Run from this folder: Rscript make_delong.R

suppressPackageStartupMessages({ library(pROC); library(jsonlite) })

cases <- read.csv("cases.csv")
even <- cases$person %% 2 == 0

of_class <- function(class) {
  scores <- cases[[paste0("p_", class)]]
  second <- scores + (seq_along(scores) * 7) %% 11 / 20 # the test builds the same second model
  curve <- function(values, rows = TRUE) {
    roc(cases$truth[rows] == class, values[rows], levels = c(FALSE, TRUE), direction = "<")
  }
  paired <- roc.test(curve(scores), curve(second), method = "delong", paired = TRUE)
  apart <- roc.test(curve(scores, even), curve(scores, !even), method = "delong", paired = FALSE)
  list(
    limits = as.numeric(ci.auc(curve(scores), method = "delong"))[c(1, 3)],
    paired_limits = as.numeric(paired$conf.int), paired_p = paired$p.value,
    unpaired_statistic = unname(apart$statistic)
  )
}

answers <- list(
  versions = list(R = as.character(getRversion()), pROC = as.character(packageVersion("pROC"))),
  by_class = sapply(c("Colon", "Lung", "Breast", "Pancreas", "Ovary"), of_class, simplify = FALSE)
)
write_json(answers, "delong.json", auto_unbox = TRUE, digits = 12, pretty = TRUE)

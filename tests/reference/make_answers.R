# Simulates cases.csv and stores R's answers for it in answers.json.
# Run from this folder: Rscript make_answers.R

packages <- c("caret", "pROC", "epiR", "rms", "psych", "MASS", "jsonlite")
for (package in packages) suppressPackageStartupMessages(library(package, character.only = TRUE))

patients_by_class <- c(Colon = 76, Lung = 48, Breast = 32, Pancreas = 20, Ovary = 11, Kidney = 3)
classes <- names(patients_by_class) # also the order of grades, for weighted kappa
readers <- c("reader_a", "reader_b", "reader_c")

simulate_cases <- function() {
  set.seed(2024)
  k <- length(classes)
  noise <- function(rows, sd) matrix(rnorm(rows * k, sd = sd), rows, k)
  primary <- sample(rep(seq_len(k), patients_by_class))
  tumour <- 2 * diag(k)[primary, ] + noise(length(primary), 0.85)
  patient <- rep(seq_along(primary), sample(1:3, length(primary), replace = TRUE, prob = c(0.75, 0.17, 0.08)))
  looks <- tumour[patient, ] + noise(length(patient), 0.4)
  scores <- function(sd) sweep(1.6 * (looks + noise(nrow(looks), sd)), 2, log(patients_by_class), "+")
  top <- function(values) classes[max.col(values, ties.method = "first")]

  odds <- exp(scores(0.4))
  # Whole hundredths that sum to 1, so that ties are common. None is 0 or 1, so that logits are finite.
  hundredths <- 1 + floor((100 - k) * odds / rowSums(odds))
  largest <- cbind(seq_along(patient), max.col(odds))
  hundredths[largest] <- hundredths[largest] + 100 - rowSums(hundredths)
  colnames(hundredths) <- paste0("p_", classes)

  data.frame(
    person = patient, truth = classes[primary[patient]], predicted = top(odds), hundredths / 100,
    reader_a = top(scores(0.5)), reader_b = top(scores(0.8)), reader_c = top(scores(1.2))
  )
}

write.csv(simulate_cases(), "cases.csv", row.names = FALSE, quote = FALSE)
cases <- read.csv("cases.csv")
for (column in c("truth", "predicted", readers)) cases[[column]] <- factor(cases[[column]], classes)
probabilities <- setNames(cases[paste0("p_", classes)], classes)
each <- function(names, answer) sapply(names, answer, simplify = FALSE)

confusion <- confusionMatrix(cases$predicted, cases$truth, mode = "everything")

two_by_two <- function(class) {
  counts <- table(factor(cases$predicted == class, c(TRUE, FALSE)), factor(cases$truth == class, c(TRUE, FALSE)))
  found <- epi.tests(counts, method = "exact")$detail
  each(c("se", "sp", "pv.pos", "pv.neg", "lr.pos", "lr.neg"), function(name) {
    unlist(found[found$statistic == name, c("est", "lower", "upper")], use.names = FALSE)
  })
}

class_auc <- function(class) {
  as.numeric(auc(roc(cases$truth == class, probabilities[[class]], levels = c(FALSE, TRUE), direction = "<")))
}

calibration <- function(class) {
  y <- as.integer(cases$truth == class)
  logit <- qlogis(probabilities[[class]])
  tight <- glm.control(epsilon = 1e-12)
  intercept <- glm(y ~ 1, offset = logit, family = binomial, control = tight)
  slope <- glm(y ~ logit, family = binomial, control = tight)
  robust <- robcov(lrm(y ~ logit, x = TRUE, y = TRUE, eps = 1e-10), cases$person)
  # robcov has no intercept-only fit with an offset, so this is its sandwich written out.
  intercept_se <- sqrt(sum(rowsum(y - fitted(intercept), cases$person)^2)) * vcov(intercept)[1, 1]
  list(
    oe_ratio = sum(y) / sum(probabilities[[class]]),
    intercept = coef(intercept)[[1]],
    intercept_profile = unname(suppressMessages(confint(intercept))),
    intercept_robust_se = intercept_se,
    slope = coef(slope)[[2]],
    slope_profile = unname(suppressMessages(confint(slope))[2, ]),
    slope_robust_se = sqrt(robust$var[2, 2])
  )
}

spline <- function(class, knots = c(-4, -2, 1), at = c(0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8)) {
  basis <- function(p) rcspline.eval(qlogis(p), knots = knots, inclx = TRUE)
  fit <- glm(cases$truth == class ~ basis(probabilities[[class]]), family = binomial)
  list(knots = knots, at = at, fitted = plogis(drop(cbind(1, basis(at)) %*% coef(fit))))
}

kappas <- function(one, other) {
  counts <- table(cases[[one]], cases[[other]])
  steps <- abs(outer(seq_along(classes), seq_along(classes), "-")) / (length(classes) - 1)
  weighted <- function(power) cohen.kappa(counts, w = 1 - steps^power)$weighted.kappa
  list(one = one, other = other, unweighted = cohen.kappa(counts)$kappa, linear = weighted(1), quadratic = weighted(2))
}

mcnemar <- function(reader) {
  model_right <- cases$predicted == cases$truth
  reader_right <- cases[[reader]] == cases$truth
  discordant <- c(sum(model_right & !reader_right), sum(!model_right & reader_right))
  list(model_only = discordant[1], reader_only = discordant[2], p_value = binom.test(discordant)$p.value)
}

answers <- list(
  versions = c(list(R = as.character(getRversion())), each(packages, function(name) as.character(packageVersion(name)))),
  classes = classes,
  caret = list(
    truth_in_rows = unname(t(unclass(confusion$table))),
    overall = as.list(confusion$overall[names(confusion$overall) != "McnemarPValue"]),
    by_class = each(classes, function(class) as.list(confusion$byClass[paste("Class:", class), ]))
  ),
  epiR = each(classes, two_by_two),
  pROC = list(by_class = each(classes, class_auc), hand_till = as.numeric(auc(multiclass.roc(cases$truth, probabilities)))),
  calibration = each(classes[1:5], calibration),
  spline = each(classes[1:5], spline),
  kappa = combn(readers, 2, function(pair) kappas(pair[1], pair[2]), simplify = FALSE),
  mcnemar = each(readers, mcnemar)
)
write_json(answers, "answers.json", auto_unbox = TRUE, digits = 12, pretty = TRUE, na = "null")

# The F-score's model in brms, with the priors of `fit`.
# Arguments: the sweep table, and the CSV file to write.
arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(brms))
# Debian keeps Boost's headers outside the BH package.
if (system.file("include", package = "BH") == "") rstan::rstan_options(boost_lib = "/usr/include")

sweep <- read.csv(arguments[1])
sweep$f_score[sweep$f_score == 0] <- 1e-4
sweep$f_score[sweep$f_score == 1] <- 1 - 1e-4
sweep <- with(sweep, data.frame(
  f = f_score, h = max_ht_m, a = max_area_m2, v = convexity_pct, c = circle_fit_iou_pct,
  r = chm_res_m, w = factor(spectral_weight)
))
formula <- f ~ 0 + h + a + v + c + r + w + r:w + I(c^2) + I(v^2) + v:c + c:r + v:r + v:c:r
priors <- c(prior(student_t(3, 0, 10), class = b), prior(gamma(0.01, 0.01), class = phi))
processor_seconds <- function(work) sum(summary(system.time(work))[1:2])

compiling <- processor_seconds(model <- brm(formula, sweep, Beta(), priors, chains = 0))
sampling <- processor_seconds(
  fit <- update(model, chains = 2, cores = 1, warmup = 150, iter = 300, init = 0, seed = 1,
                recompile = FALSE, refresh = 0)
)
phases <- colSums(rstan::get_elapsed_time(fit$fit))
draws <- as_draws_array(fit, variable = "^b_|^phi$", regex = TRUE)
each <- function(statistic) apply(unclass(draws), 3, statistic)
found <- data.frame(
  variable = posterior::variables(draws), mean = each(mean), sd = each(sd),
  rhat = each(posterior::rhat), ess_bulk = each(posterior::ess_bulk)
)
write.csv(
  cbind(found, compiling, sampling, after_warm_up = sampling * phases[["sample"]] / sum(phases)),
  arguments[2], row.names = FALSE
)

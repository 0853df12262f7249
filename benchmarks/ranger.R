# ranger's out-of-bag, leave-one-out and bootstrap errors and times, on two cores.
# Arguments: the table (y first), the file to write, and the most forests to time for each scheme.
library(ranger)
arguments <- commandArgs(TRUE)
table <- as.matrix(read.csv(arguments[1]))
y <- table[, 1]
x <- table[, -1]
n <- length(y)
most <- as.integer(arguments[3])
set.seed(1)

# A whole forest on each core is quicker than ranger's own threads on tables this small.
validate <- function(scheme, trains) {
  timed <- head(trains, most)
  seconds <- system.time(found <- parallel::mclapply(timed, function(train) {
    forest <- ranger(x = x[train, ], y = y[train], num.threads = 1, oob.error = FALSE)
    predicted <- rep(NA, n)
    predicted[-train] <- predict(forest, x[-train, , drop = FALSE], num.threads = 1)$predictions
    predicted
  }, mc.cores = 2))[["elapsed"]]
  rmse <- sqrt(mean((rowMeans(do.call(cbind, found), na.rm = TRUE) - y)^2))
  share <- length(timed) / length(trains)
  data.frame(scheme, seconds = seconds / share, rmse = if (share == 1) rmse else NA, share)
}

seconds <- system.time(
  errors <- sapply(1:5, function(seed) ranger(x = x, y = y, seed = seed, num.threads = 2)$prediction.error)
)[["elapsed"]]
write.csv(rbind(
  data.frame(scheme = "out_of_bag", seconds = seconds / 5, rmse = mean(sqrt(errors)), share = 1),
  validate("leave_one_out", lapply(1:n, function(row) (1:n)[-row])),
  validate("bootstrap", lapply(1:500, function(i) sample(n, round(0.7 * n), replace = TRUE)))
), arguments[2], row.names = FALSE)

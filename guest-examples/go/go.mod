module providers/goapi

go 1.25

require purvey v0.0.0

replace purvey => ./purvey-kit/sdk/go

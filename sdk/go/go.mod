module purvey

go 1.25

package export_purvey_provider_completion

import (
	wit "purvey/wit/imports/purvey_provider_types"
	"purvey/wit/types"
)

// Complete is called by the bindings, and set by package completion.
var Complete func(template string, partial wit.Variable, known []wit.Variable) types.Result[[]string, wit.ProviderError]

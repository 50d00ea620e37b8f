package export_purvey_provider_ranges

import (
	"purvey/wit/imports/purvey_provider_ranges"
	wit "purvey/wit/imports/purvey_provider_types"
	"purvey/wit/types"
)

// GetRange is called by the bindings, and set by package ranges.
var GetRange func(request wit.Request, offset uint64, length uint32) types.Result[types.Option[purvey_provider_ranges.Range], wit.ProviderError]

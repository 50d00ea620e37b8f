package export_purvey_provider_resources

import (
	wit "purvey/wit/imports/purvey_provider_types"
	"purvey/wit/types"
)

// The bindings call these. Package purvey sets them, since it imports the bindings.
var (
	GetResources       func() types.Result[wit.Catalog, wit.ProviderError]
	GetResourceContent func(wit.Request) types.Result[types.Option[wit.CacheableContent], wit.ProviderError]
	CheckAccess        func(wit.Request) types.Result[wit.Access, wit.ProviderError]
)

// Package completion suggests values for template variables. In a provider that does not import
// it, the host completes them from the catalog.
package completion

import (
	"purvey/internal/outcome"
	exports "purvey/wit/exports/export_purvey_provider_completion"
	wit "purvey/wit/imports/purvey_provider_types"
	"purvey/wit/types"
)

// Func suggests values, given what has been typed and the other variables that are known.
type Func func(prefix string, known map[string]string) ([]string, error)

// Serve completes a variable of the route of this name. Call it from an init function.
func Serve(route, variable string, suggest Func) {
	completers[key{route, variable}] = suggest
}

type key struct{ route, variable string }

var completers = map[key]Func{}

func init() { exports.Complete = complete }

func complete(route string, partial wit.Variable, known []wit.Variable) types.Result[[]string, wit.ProviderError] {
	return outcome.Of(func() ([]string, error) {
		suggest, found := completers[key{route, partial.Name}]
		if !found {
			return nil, nil
		}
		others := make(map[string]string, len(known))
		for _, variable := range known {
			others[variable.Name] = variable.Value
		}
		return suggest(partial.Value, others)
	})
}

// `purvey build` exports the completion interface if it finds this.
//
//go:wasmexport purvey-completes
func marker() {}

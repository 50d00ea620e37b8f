// Package ranges lets agents read a resource that is too large to send whole.
package ranges

import (
	"purvey"
	"purvey/internal/outcome"
	exports "purvey/wit/exports/export_purvey_provider_ranges"
	contract "purvey/wit/imports/purvey_provider_ranges"
	wit "purvey/wit/imports/purvey_provider_types"
	"purvey/wit/types"
)

// Range is some of a resource's bytes.
type Range struct {
	// Bytes is all that was asked for, unless the resource ends first.
	Bytes []byte
	// Size is that of the whole resource.
	Size int64
	// MIMEType is the catalog's by default.
	MIMEType string
}

// Func reads up to length bytes from offset. It returns nil if the resource cannot be read in parts.
type Func func(request purvey.Request, offset int64, length int) (*Range, error)

// Serve reads parts of the route of this name. Call it from an init function.
func Serve(route string, read Func) { readers[route] = read }

var readers = map[string]Func{}

func init() { exports.GetRange = getRange }

func getRange(raw wit.Request, offset uint64, length uint32) types.Result[types.Option[contract.Range], wit.ProviderError] {
	return outcome.Of(func() (none types.Option[contract.Range], err error) {
		route, request := purvey.Resolve(raw)
		read, found := readers[route]
		if !found {
			return none, nil
		}
		part, err := read(request, int64(offset), int(length))
		if err != nil || part == nil {
			return none, err
		}
		lowered := contract.Range{Bytes: part.Bytes, Size: uint64(part.Size)}
		if part.MIMEType != "" {
			lowered.MimeType = types.Some(outcome.Text(part.MIMEType))
		}
		return types.Some(lowered), nil
	})
}

// `purvey build` exports the ranges interface if it finds this.
//
//go:wasmexport purvey-reads-ranges
func marker() {}

package purvey

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"purvey/internal/outcome"
	exports "purvey/wit/exports/export_purvey_provider_resources"
	_ "purvey/wit/exports/wit_exports"
	wit "purvey/wit/imports/purvey_provider_types"
	"purvey/wit/types"
)

var (
	routes []Route
	// Run with the catalog, which is where the host expects a bad configuration to show.
	loadChecks []func() error
)

func init() {
	exports.GetResources = func() types.Result[wit.Catalog, wit.ProviderError] {
		return outcome.Of(catalog)
	}
	exports.GetResourceContent = func(request wit.Request) types.Result[types.Option[wit.CacheableContent], wit.ProviderError] {
		return outcome.Of(func() (types.Option[wit.CacheableContent], error) { return read(request) })
	}
	exports.CheckAccess = func(request wit.Request) types.Result[wit.Access, wit.ProviderError] {
		return outcome.Of(func() (wit.Access, error) { return verdict(request), nil })
	}
}

// Resolve gives the name of the route that serves one of the contract's requests, or "", and the
// request as a route receives it. It is for packages that export more of the contract.
func Resolve(raw wit.Request) (name string, request Request) {
	if route := find(raw); route != nil {
		name = route.name()
	}
	return name, Request{raw.Uri, raw.Variables}
}

func catalog() (catalog wit.Catalog, err error) {
	for _, check := range loadChecks {
		if err := check(); err != nil {
			return catalog, err
		}
	}
	for _, route := range routes {
		entry := Resource{route.URI, route.name(), route.Title, route.Description, route.MIMEType}
		info := entry.lower()
		if route.Tool != nil {
			if !route.isTemplate() {
				return catalog, fmt.Errorf("%s: only a template can be a tool", route.URI)
			}
			route.Tool.offer(info.Name)
		}
		if !route.isTemplate() {
			catalog.Resources = append(catalog.Resources, info)
			continue
		}
		catalog.Templates = append(catalog.Templates, wit.ResourceTemplate{
			UriTemplate: info.Uri, Name: info.Name, Title: info.Title,
			Description: info.Description, MimeType: info.MimeType,
		})
		if route.List == nil {
			continue
		}
		listed, err := route.List()
		if err != nil {
			return catalog, err
		}
		for _, entry := range listed {
			entry.MIMEType = cmp.Or(entry.MIMEType, route.MIMEType)
			info := entry.lower()
			info.Template = types.Some(route.name())
			catalog.Resources = append(catalog.Resources, info)
		}
	}
	return catalog, nil
}

func read(request wit.Request) (none types.Option[wit.CacheableContent], err error) {
	route := find(request)
	if route == nil {
		return none, nil
	}
	value, err := route.Read(Request{request.Uri, request.Variables})
	cache := route.Cache
	if result, isResult := value.(Result); isResult {
		value, cache = result.Value, &result.Cache
	}
	if err != nil || value == nil {
		return none, err
	}
	result := wit.CacheableContent{Cache: cache.lower()}
	for _, part := range parts(value) {
		content, err := part.lower(route)
		if err != nil {
			return none, err
		}
		result.Contents = append(result.Contents, content)
	}
	return types.Some(result), nil
}

func verdict(request wit.Request) wit.Access {
	route := find(request)
	if route != nil && (route.Access == nil || route.Access(Request{request.Uri, request.Variables})) {
		return wit.Access_Allowed
	}
	return wit.Access_Forbidden
}

func find(request wit.Request) *Route {
	template, isInstance := request.Template.Get()
	for i := range routes {
		route := &routes[i]
		if isInstance && route.isTemplate() && route.name() == template || !isInstance && route.URI == request.Uri {
			return route
		}
	}
	return nil
}

func (r *Route) isTemplate() bool { return strings.Contains(r.URI, "{") }

func (r *Route) name() string { return cmp.Or(r.Name, r.URI) }

func parts(value any) []Content {
	switch value := value.(type) {
	case []Content:
		return value
	case Content:
		return []Content{value}
	default:
		return []Content{{Body: value}}
	}
}

func (c Content) lower(route *Route) (wit.Content, error) {
	var body wit.Body
	switch value := c.Body.(type) {
	case string:
		body = wit.MakeBodyText(outcome.Text(value))
	case []byte:
		body = wit.MakeBodyBlob(value)
	default:
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(value); err != nil {
			return wit.Content{}, err
		}
		body = wit.MakeBodyText(strings.TrimSuffix(text.String(), "\n"))
		c.MIMEType = cmp.Or(c.MIMEType, route.MIMEType, "application/json")
	}
	return wit.Content{Uri: unlessZero(c.URI), MimeType: unlessZero(c.MIMEType), Body: body}, nil
}

func (r Resource) lower() wit.ResourceInfo {
	return wit.ResourceInfo{
		Uri: r.URI, Name: outcome.Text(r.Name), Title: unlessZero(outcome.Text(r.Title)),
		Description: unlessZero(outcome.Text(r.Description)), MimeType: unlessZero(r.MIMEType),
	}
}

func (c *Cache) lower() (none types.Option[wit.CacheMetadata]) {
	if c == nil {
		return none
	}
	metadata := wit.CacheMetadata{MaxAge: unlessZero(c.MaxAge), Tags: c.Tags, TtlMs: unlessZero(c.TTLMillis)}
	if c.Never {
		metadata.MaxAge = types.Some[uint32](0)
	}
	if c.Public {
		metadata.Scope = types.Some(wit.CacheScope_Public)
	}
	return types.Some(metadata)
}

func unlessZero[T comparable](value T) (none types.Option[T]) {
	var zero T
	if value == zero {
		return none
	}
	return types.Some(value)
}

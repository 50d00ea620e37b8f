// Package purvey writes a Purvey resource provider. Granted folders are ordinary files.
//
//	func init() {
//		purvey.Serve(purvey.Route{URI: "users://{id}", Name: "user", Read: user})
//	}
package purvey

import (
	"fmt"
	"strconv"

	"purvey/internal/outcome"
	wit "purvey/wit/imports/purvey_provider_types"
)

// Serve adds routes to the provider. Call it from an init function; main never runs.
func Serve(added ...Route) { routes = append(routes, added...) }

// Route is a fixed URI or an RFC 6570 template, with the functions that serve it.
type Route struct {
	URI, Name, Title, Description, MIMEType string

	// Read returns a string (text), a []byte (a blob), a Content, a []Content, a Result, any other
	// value to serve it as JSON, or nil for "not found".
	Read func(Request) (any, error)
	// Access runs before every read. Without it, all may read.
	Access func(Request) bool
	// List gives the instances of a template that clients should see listed.
	List func() ([]Resource, error)
	// Cache is for results that bring no cache metadata of their own.
	Cache *Cache
	// Tool, if it is a Tool{…}, also offers a template as a tool.
	Tool anyTool
}

// Resource is an entry of a listing. Its type is the route's by default.
type Resource struct {
	URI, Name, Title, Description, MIMEType string
}

// Content is one part of a result. Its URI is the request's by default, and its type the catalog's.
type Content struct {
	Body          any
	URI, MIMEType string
}

// Result is anything that Read may return, with cache metadata of its own.
type Result struct {
	Value any
	Cache Cache
}

// Cache says how a result may be cached. It is rarely needed: the host sees what a result was made from.
type Cache struct {
	// Never keeps the host from storing the result.
	Never bool
	// MaxAge, unless zero, is how many seconds the host may keep the result for.
	MaxAge uint32
	// Tags are names by which `purvey invalidate` drops the result.
	Tags []string
	// TTLMillis, unless zero, is how long a client may treat the result as fresh.
	TTLMillis uint32
	// Public lets a cache outside the host share the result, unless the account played a part.
	Public bool
}

// Request is the resource that a client asked for. Its variables are the client's text.
type Request struct {
	URI       string
	variables []wit.Variable
}

// Text returns a variable, or "" if the URI leaves it out.
func (r Request) Text(name string) string {
	for _, variable := range r.variables {
		if variable.Name == name {
			return variable.Value
		}
	}
	return ""
}

// Texts returns each value of a list, such as {/parts*}.
func (r Request) Texts(name string) (values []string) {
	for _, variable := range r.variables {
		if variable.Name == name {
			values = append(values, variable.Value)
		}
	}
	return values
}

// Int returns a variable as an integer, or an Invalid error.
func (r Request) Int(name string) (int64, error) {
	value, err := strconv.ParseInt(r.Text(name), 10, 64)
	if err != nil {
		return 0, Invalid("invalid `%s`: expected an integer", name)
	}
	return value, nil
}

// Invalid makes an error that blames the request. The client sees its message, unlike any other's.
func Invalid(format string, arguments ...any) error {
	return outcome.Invalid(fmt.Sprintf(format, arguments...))
}

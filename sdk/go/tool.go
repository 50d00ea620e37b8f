package purvey

import (
	"purvey/internal/outcome"
	tools "purvey/wit/imports/purvey_provider_tools"
)

// Tool also offers a template as the tool PLUGIN_NAME, with the route's title and description.
type Tool struct {
	// Parameters describe the variables. One that is left out here is text.
	Parameters []Parameter
	// Roles, unless empty, keep the template and its tool to callers with one of them.
	Roles []string
}

// Parameter describes one of a template's variables to the model that will fill it in.
type Parameter struct {
	Name, Description string
	Type              ValueType
	// Required makes a call give it, although a URI may leave it out.
	Required bool
	// Choices, unless empty, are the only values that it takes.
	Choices []string
}

// ValueType is what a parameter takes.
type ValueType uint8

// The value types. Text is the default.
const (
	Text    = ValueType(tools.ValueType_Text)
	Integer = ValueType(tools.ValueType_Integer)
	Number  = ValueType(tools.ValueType_Number)
	Boolean = ValueType(tools.ValueType_Boolean)
)

// A route holds its Tool as an interface, so that only a provider that has one imports the host's.
type anyTool interface{ offer(template string) }

func (t Tool) offer(template string) {
	offered := tools.Tool{Template: template, Roles: t.Roles}
	for _, p := range t.Parameters {
		offered.Parameters = append(offered.Parameters, tools.Parameter{
			Name: p.Name, ValueType: uint8(p.Type), Required: p.Required, Choices: p.Choices,
			Description: unlessZero(outcome.Text(p.Description)),
		})
	}
	tools.Offer(offered)
}

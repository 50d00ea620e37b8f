// Package outcome turns errors and panics into the contract's results.
package outcome

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strings"

	wit "purvey/wit/imports/purvey_provider_types"
	"purvey/wit/types"
)

// Invalid is an error that the client may see.
type Invalid string

func (message Invalid) Error() string { return string(message) }

// Of runs a provider's code.
func Of[T any](call func() (T, error)) (result types.Result[T, wit.ProviderError]) {
	defer func() {
		if cause := recover(); cause != nil {
			result = types.Err[T](lower(fmt.Errorf("panic: %v\n%s", cause, debug.Stack())))
		}
	}()
	value, err := call()
	if err != nil {
		return types.Err[T](lower(err))
	}
	return types.Ok[T, wit.ProviderError](value)
}

// Text makes a string fit the contract, where anything but UTF-8 is a trap.
func Text(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

func lower(err error) wit.ProviderError {
	var invalid Invalid
	if errors.As(err, &invalid) {
		return wit.MakeProviderErrorInvalidRequest(Text(invalid.Error()))
	}
	return wit.MakeProviderErrorFailed(Text(err.Error()))
}

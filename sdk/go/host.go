package purvey

import (
	"encoding/json"
	"fmt"
	"strings"

	account "purvey/wit/imports/purvey_provider_account"
	configuration "purvey/wit/imports/purvey_provider_configuration"
)

// AccountID returns the caller's identifier, unless the caller is anonymous. A result that asked
// for it is kept per account, so prefer HasRole where that will do.
func AccountID() (id string, known bool) { return account.Id().Get() }

// HasRole tells whether the caller has this role.
func HasRole(role string) bool { return account.HasRole(role) }

// HasScope tells whether the caller has this scope.
func HasScope(scope string) bool { return account.HasScope(scope) }

// Claim returns a string claim of the caller as it is, and any other as JSON.
func Claim(name string) (value string, present bool) { return account.Claim(name).Get() }

// Configuration returns a function that gives the plugin's configuration table, decoded over
// defaults. A table that does not fit is reported when the plugin loads.
func Configuration[T any](defaults T) func() T {
	settings, isDecoded := defaults, false
	decode := func() error {
		decoder := json.NewDecoder(strings.NewReader(configuration.Get()))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&settings); err != nil {
			return fmt.Errorf("configuration: %w", err)
		}
		isDecoded = true
		return nil
	}
	loadChecks = append(loadChecks, decode)
	return func() T {
		if !isDecoded {
			if err := decode(); err != nil {
				panic(err)
			}
		}
		return settings
	}
}

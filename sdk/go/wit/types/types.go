// Package types holds the generic types that the generated bindings are written in.
package types

// The discriminants of the canonical ABI.
const (
	OptionNone, OptionSome = 0, 1
	ResultOk, ResultErr    = 0, 1
)

// Unit stands for the missing side of a result.
type Unit struct{}

// Tuple2 is a pair.
type Tuple2[A, B any] struct {
	F0 A
	F1 B
}

// Option is WIT's option. Its zero value is none.
type Option[T any] struct {
	value   T
	present bool
}

// None makes an empty option.
func None[T any]() Option[T] { return Option[T]{} }

// Some makes an option that holds a value.
func Some[T any](value T) Option[T] { return Option[T]{value, true} }

// Get returns the value, and whether there is one.
func (o Option[T]) Get() (T, bool) { return o.value, o.present }

// Some returns the value, or else the zero value.
func (o Option[T]) Some() T { return o.value }

// Tag returns OptionNone or OptionSome.
func (o Option[T]) Tag() uint8 {
	if o.present {
		return OptionSome
	}
	return OptionNone
}

// Result is WIT's result.
type Result[T, E any] struct {
	value T
	err   Option[E]
}

// Ok makes a successful result.
func Ok[T, E any](value T) Result[T, E] { return Result[T, E]{value: value} }

// Err makes a failed result.
func Err[T, E any](err E) Result[T, E] { return Result[T, E]{err: Some(err)} }

// IsErr tells whether the result is a failure.
func (r Result[T, E]) IsErr() bool { return r.err.present }

// Ok returns the value of a success.
func (r Result[T, E]) Ok() T { return r.value }

// Err returns the error of a failure.
func (r Result[T, E]) Err() E { return r.err.value }

// Tag returns ResultOk or ResultErr.
func (r Result[T, E]) Tag() uint8 { return r.err.Tag() }

package runtime

// Handle is the index of a host resource, or zero once that has been given away or dropped.
type Handle int32

// MakeHandle takes ownership of an index.
func MakeHandle(index int32) *Handle { return (*Handle)(&index) }

// Use lends the index. The host traps on zero.
func (h *Handle) Use() int32 { return int32(*h) }

// Set takes an index back.
func (h *Handle) Set(index int32) { *h = Handle(index) }

// Take gives the index away.
func (h *Handle) Take() int32 {
	defer h.Set(0)
	return h.Use()
}

// TakeOrNil is Take, for a caller that expects zero.
func (h *Handle) TakeOrNil() int32 { return h.Take() }

// Package runtime gives the generated bindings, and the host, memory and handles.
package runtime

import (
	"runtime"
	"runtime/debug"
	"unsafe"
)

// A collection reads the wall clock, which would keep the host from storing the result. Most
// instances are thrown away long before they hold this much.
const collectAt = 64 << 20

var (
	// The WASI adapter asks for two pages while Go's own allocator is still starting.
	bootstrap     [3 << 16 / 8]uint64
	bootstrapUsed uintptr
	started       bool

	// What the host has written to, until the bindings hold pointers into it.
	lent [][]uint64
)

func init() {
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(collectAt)
	started = true
}

// Allocate returns memory that lives as long as pinner pins it, aligned for any type.
func Allocate(pinner *runtime.Pinner, size, _ uintptr) unsafe.Pointer {
	block := &make([]uint64, words(size))[0]
	pinner.Pin(block)
	return unsafe.Pointer(block)
}

// Unpin leaves all that the host has allocated to the collector.
func Unpin() {
	clear(lent)
	lent = lent[:0]
}

// The host never grows a block, since both sides use UTF-8.
//
//go:wasmexport cabi_realloc
func allocateForHost(_ unsafe.Pointer, _, _, size uintptr) unsafe.Pointer {
	if !started {
		block := bootstrap[bootstrapUsed : bootstrapUsed+words(size)]
		bootstrapUsed += words(size)
		return unsafe.Pointer(&block[0])
	}
	// Calling the host from here is a trap, and the runtime would do so to read its clocks. It
	// starts no collection while pinned, and the adapter answers for the monotonic clock.
	procPin()
	pauseMonotonicClock(true)
	block := make([]uint64, words(size))
	lent = append(lent, block)
	pauseMonotonicClock(false)
	procUnpin()
	return unsafe.Pointer(&block[0])
}

func words(size uintptr) uintptr { return max(1, (size+7)/8) }

//go:linkname procPin runtime.procPin
func procPin() int

//go:linkname procUnpin runtime.procUnpin
func procUnpin()

//go:wasmimport wasi_snapshot_preview1 adapter_monotonic_clock_set_paused
func pauseMonotonicClock(paused bool)

package store

import (
	"encoding/binary"
	"fmt"
	"os"

	"go.etcd.io/bbolt"
)

// The layout of a page in version 2 of bbolt's format, which is in the machine's byte order.
const (
	pageHeaderSize   = 16 // id 8, flags 2, count 2, overflow 4
	pageElementSize  = 16 // branch: position 4, key size 4, child 8; leaf: flags 4, position 4, key size 4, value size 4
	bucketHeaderSize = 16 // root 8, sequence 8; with root 0, a leaf page follows
	branchPageFlag   = 1
	leafPageFlag     = 2
	bucketLeafFlag   = 1
)

// A pageWalk checks that every offset in the tree is in bounds, and that it is a tree. bbolt trusts
// them all, and not every outcome can be recovered from: a cycle uses up the memory, and its own
// check faults on a goroutine of its own.
type pageWalk struct {
	file     *os.File
	pageSize uint64
	reached  []bool
}

func checkBounds(tx *bbolt.Tx) error {
	file, err := os.Open(tx.DB().Path())
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() < tx.Size() {
		return damagedFile("it is cut short")
	}
	pageSize := uint64(tx.DB().Info().PageSize)
	w := pageWalk{file, pageSize, make([]bool, uint64(tx.Size())/pageSize)}
	return w.visit(uint64(tx.Cursor().Bucket().Root()))
}

func (w *pageWalk) visit(id uint64) error {
	page, err := w.read(nil, id)
	if err != nil {
		return err
	}
	if binary.NativeEndian.Uint64(page) != id {
		return malformedPage(id)
	}
	for more := range uint64(binary.NativeEndian.Uint32(page[12:])) {
		page, err = w.read(page, id+1+more)
		if err != nil {
			return err
		}
	}
	return w.visitElements(id, page)
}

func (w *pageWalk) read(onto []byte, id uint64) ([]byte, error) {
	if id >= uint64(len(w.reached)) || w.reached[id] {
		return nil, damagedFile(fmt.Sprintf("page %d is past the end, or used twice", id))
	}
	w.reached[id] = true
	start := len(onto)
	onto = append(onto, make([]byte, w.pageSize)...)
	_, err := w.file.ReadAt(onto[start:], int64(id*w.pageSize))
	return onto, err
}

func (w *pageWalk) visitElements(id uint64, page []byte) (err error) {
	order := binary.NativeEndian
	if len(page) < pageHeaderSize {
		return malformedPage(id)
	}
	flags, count := order.Uint16(page[8:]), int(order.Uint16(page[10:]))
	if flags != leafPageFlag && (flags != branchPageFlag || count == 0) || pageHeaderSize+count*pageElementSize > len(page) {
		return malformedPage(id)
	}
	for i := 0; i < count && err == nil; i++ {
		element := page[pageHeaderSize+i*pageElementSize:]
		field := func(n int) uint64 { return uint64(order.Uint32(element[4*n:])) }
		switch size := uint64(len(element)); {
		case flags == branchPageFlag && field(0)+field(1) <= size:
			err = w.visit(order.Uint64(element[8:]))
		case flags == branchPageFlag || field(1)+field(2)+field(3) > size:
			err = malformedPage(id)
		case field(0)&bucketLeafFlag != 0:
			err = w.visitBucket(id, element[field(1)+field(2):][:field(3)])
		}
	}
	return err
}

func (w *pageWalk) visitBucket(id uint64, value []byte) error {
	if len(value) < bucketHeaderSize {
		return malformedPage(id)
	}
	if root := binary.NativeEndian.Uint64(value); root != 0 {
		return w.visit(root)
	}
	return w.visitElements(id, value[bucketHeaderSize:])
}

func malformedPage(id uint64) error { return damagedFile(fmt.Sprintf("page %d is malformed", id)) }

// checkPages finds the damage that would spread with the next write, such as a page in use that is
// listed as free.
func checkPages(tx *bbolt.Tx) error {
	// bbolt's own check trusts the length of the page that lists the free ones.
	pages := int(tx.Size()) / tx.DB().Info().PageSize
	for id := 2; id < pages; id++ {
		page, err := tx.Page(id)
		if err != nil {
			return err
		}
		if page.Type != "free" {
			id += page.OverflowCount
			if id >= pages {
				return damagedFile(fmt.Sprintf("page %d runs past the end", page.ID))
			}
		}
	}
	var first error
	for fault := range tx.Check() {
		if first == nil {
			first = damagedFile(fault)
		}
	}
	return first
}

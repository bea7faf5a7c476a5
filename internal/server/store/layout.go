package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"net/url"
	"strconv"
	"strings"
)

// The rows of format 1. Every value but the format's is sealed with a checksum.
const (
	formatRow     = "format"     // the version, in decimal
	checkpointRow = "checkpoint" // a mark
	restoringRow  = "restoring"  // exists from the first write of a restore to its last
	journalSpace  = "journal/"   // + sequence number: the changes of one commit
	recordSpace   = "record/"    // + key: its value at a checkpoint
	onceSpace     = "once/"      // + key: a write-once record
	asideSpace    = "aside/"     // + time + name: what was set aside

	currentFormat = "1"
	checksumSize  = 4
	maxKeySize    = 16 << 10 // a queue's path can have over 8 KiB
	// maxOnceSize fits in one row of any back end.
	maxOnceSize = 1<<20 - checksumSize
)

func checkFormat(format string) error {
	if format == currentFormat {
		return nil
	}
	if version, err := strconv.ParseUint(format, 10, 32); err == nil && version > 0 {
		return fmt.Errorf("%w: it has format %d, and this version reads format %s", errNewerFormat, version, currentFormat)
	}
	return fmt.Errorf("%w: it reads %.20q, so this is damaged, or not Heddle's", errNoFormat, format)
}

func (k Key) check() error {
	if k == "" || len(k) > maxKeySize || strings.IndexByte(string(k), 0) >= 0 {
		return fmt.Errorf("%.80q is not a key: a key has 1 to %d bytes, none of them NUL", k, maxKeySize)
	}
	return nil
}

// nameOf is what an operator calls a row: a record's key, or "@" and the row, percent-encoded.
func nameOf(row string) Key {
	if key, ok := strings.CutPrefix(row, recordSpace); ok && key != "" && key[0] != '@' && printable(key) {
		return Key(key)
	}
	return Key("@" + strings.ReplaceAll(url.PathEscape(row), "%2F", "/"))
}

func journalRow(sequence uint64) string { return fmt.Sprintf("%s%016d", journalSpace, sequence) }

// checksum covers the row too, so that a value cannot pass under another's name.
func checksum(row string, value []byte) uint32 {
	table := crc32.MakeTable(crc32.Castagnoli)
	return crc32.Update(crc32.Checksum([]byte(row), table), table, value)
}

func seal(row string, value []byte) []byte {
	return sealInPlace(row, append(make([]byte, 0, len(value)+checksumSize), value...))
}

func sealInPlace(row string, value []byte) []byte {
	return binary.BigEndian.AppendUint32(value, checksum(row, value))
}

func unseal(row string, sealed []byte) (value []byte, valid bool) {
	n := len(sealed) - checksumSize
	if n < 0 || binary.BigEndian.Uint32(sealed[n:]) != checksum(row, sealed[:n]) {
		return nil, false
	}
	return sealed[:n:n], true
}

// A value too long for one row goes on in numbered pieces, which sort right after that row.
func pieceRow(row string, n int) string { return fmt.Sprintf("%s\x00%08d", row, n) }

// rowSpan covers a row and its pieces.
func rowSpan(row string) span { return span{row, row + "\x01"} }

// appendPut appends the ops that store a sealed value. The row itself comes after its pieces, so
// where it exists, they were all written. A write-once record is read as one row, and so has none.
func (l limits) appendPut(ops []op, row string, sealed []byte) []op {
	if strings.HasPrefix(row, onceSpace) {
		return append(ops, op{row: row, value: sealed})
	}
	for n := 1; n < l.pieces(sealed); n++ {
		ops = append(ops, op{row: pieceRow(row, n), value: sealed[n*l.piece : min((n+1)*l.piece, len(sealed))]})
	}
	return append(ops, op{row: row, value: sealed[:min(l.piece, len(sealed))]})
}

func (l limits) pieces(sealed []byte) int { return (len(sealed) + l.piece - 1) / l.piece }

// A mark is written with every change to the records, so that a missing row is noticed.
type mark struct {
	// trimmed is the last journal entry that was folded and deleted.
	trimmed uint64
	records uint64
}

func (m mark) put() op {
	value := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, m.trimmed), m.records)
	return op{row: checkpointRow, value: seal(checkpointRow, value)}
}

func decodeMark(value []byte) (mark, error) {
	if len(value) != 16 {
		return mark{}, errors.New("the checkpoint cannot be decoded")
	}
	return mark{trimmed: binary.BigEndian.Uint64(value), records: binary.BigEndian.Uint64(value[8:])}, nil
}

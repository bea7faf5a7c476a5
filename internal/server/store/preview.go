package store

import "context"

// A Preview is the state as a standby has it while the leader's lease runs out. Whatever is made of it
// then need not be made after the election. It is a Reader.
type Preview struct {
	rows  rowReader
	image *image
}

// newPreview returns nil for rows that a term would have to look into.
func newPreview(ctx context.Context, rows rowReader) *Preview {
	m, err := readImage(ctx, rows)
	if err != nil || m.restoring || len(m.damage) > 0 {
		return nil
	}
	m.folded = m.fold(nil, "")
	return &Preview{rows, m}
}

// imageOf reads the rows, unless they are those of the preview, which may be nil.
func (p *Preview) imageOf(ctx context.Context, rows rowReader) (*image, error) {
	if p != nil && p.rows == rows {
		return p.image, nil
	}
	return readImage(ctx, rows)
}

// Load is like that of a Term.
func (p *Preview) Load(ctx context.Context, prefix Key, each func(Key, []byte) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return p.image.load(prefix, each)
}

// Previewed reports whether the term began with just the state of the last preview.
func (t *Term) Previewed() bool { return t.previewed }

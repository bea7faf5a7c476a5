package store

import "context"

// A Preview is the state as a standby has it while the leader's lease runs out. Whatever is made of it
// then need not be made after the election. It is a Reader.
type Preview struct {
	rows  rowReader
	image *image
	use   func()
}

// Prepare makes something of a preview. What it returns is called only if a term begins with just that state.
type Prepare func(*Preview) (use func())

// newPreview returns nil for rows that a term would have to look into.
func newPreview(ctx context.Context, rows rowReader, prepare Prepare) *Preview {
	m, err := readImage(ctx, rows)
	if err != nil || m.restoring || len(m.damage) > 0 {
		return nil
	}
	m.folded = m.fold(nil, "")
	p := &Preview{rows: rows, image: m}
	p.use = prepare(p)
	return p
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

package scheduler

import "github.com/heddle-sched/heddle/scheduler/model"

const pageSize = 32

// directory finds live containers by serial. Serials only rise, so they go round a ring of pages: a
// grant lands next to the last one, and a look-up hashes nothing. The containers that are still in
// a page when the ring comes round make way, and move to a map.
type directory struct {
	// The ring's length is a power of two.
	ring   []directoryPage
	lapped map[uint64]*container
	count  int
}

type directoryPage struct {
	number     uint64
	containers *[pageSize]*container
}

func newDirectory() directory {
	return directory{ring: make([]directoryPage, 1), lapped: map[uint64]*container{}}
}

func (d *directory) placeOf(number uint64) *directoryPage {
	return &d.ring[number&uint64(len(d.ring)-1)]
}

// inRing returns the slot of a serial, or nil if it is not in the ring.
func (d *directory) inRing(serial uint64) **container {
	if p := d.placeOf(serial / pageSize); p.number == serial/pageSize && p.containers != nil && p.containers[serial%pageSize] != nil {
		return &p.containers[serial%pageSize]
	}
	return nil
}

func (d *directory) add(c *container) {
	d.count++
	if 2*d.count > len(d.ring)*pageSize {
		d.resize(2 * len(d.ring))
	}
	number := c.id.Serial / pageSize
	p := d.placeOf(number)
	if p.containers == nil {
		p.containers = new([pageSize]*container)
	} else if p.number != number {
		d.lap(p)
	}
	p.number, p.containers[c.id.Serial%pageSize] = number, c
}

func (d *directory) lap(p *directoryPage) {
	for i := range p.containers {
		if c := p.containers[i]; c != nil {
			d.lapped[p.number*pageSize+uint64(i)] = c
		}
	}
	clear(p.containers[:])
}

func (d *directory) remove(c *container) {
	if slot := d.inRing(c.id.Serial); slot != nil {
		*slot = nil
	} else {
		delete(d.lapped, c.id.Serial)
	}
	d.count--
	if len(d.ring) > 1 && 32*d.count < len(d.ring)*pageSize {
		d.resize(len(d.ring) / 2)
	}
}

func (d *directory) resize(pages int) {
	old := d.ring
	d.ring = make([]directoryPage, pages)
	for _, p := range old {
		switch place := d.placeOf(p.number); {
		case p.containers == nil:
		case place.containers == nil:
			*place = p
		default:
			d.lap(&p)
		}
	}
}

// find returns nil if the container has ended, or never was.
func (d *directory) find(id model.ContainerID) (c *container) {
	if slot := d.inRing(id.Serial); slot != nil {
		c = *slot
	} else {
		c = d.lapped[id.Serial]
	}
	if c == nil || c.id != id {
		return nil
	}
	return c
}

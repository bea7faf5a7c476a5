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
	number   uint64
	listings *[pageSize]listing
}

// listing repeats its container's ask and node, so that all three can be fetched at once.
type listing struct {
	container *container
	ask       *ask
	node      *node
}

func newDirectory() directory {
	return directory{ring: make([]directoryPage, 1), lapped: map[uint64]*container{}}
}

func (d *directory) placeOf(number uint64) *directoryPage {
	return &d.ring[number&uint64(len(d.ring)-1)]
}

// inRing returns the listing of a serial, or nil.
func (d *directory) inRing(serial uint64) *listing {
	if p := d.placeOf(serial / pageSize); p.number == serial/pageSize && p.listings != nil {
		if l := &p.listings[serial%pageSize]; l.container != nil {
			return l
		}
	}
	return nil
}

func (d *directory) add(c *container) {
	if d.count++; 2*d.count > len(d.ring)*pageSize {
		d.resize(2 * len(d.ring))
	}
	number := c.id.Serial / pageSize
	p := d.placeOf(number)
	if p.listings == nil {
		p.listings = new([pageSize]listing)
	} else if p.number != number {
		d.lap(p)
	}
	p.number, p.listings[c.id.Serial%pageSize] = number, listing{c, c.ask, c.node}
}

func (d *directory) lap(p *directoryPage) {
	for i := range p.listings {
		if c := p.listings[i].container; c != nil {
			d.lapped[p.number*pageSize+uint64(i)] = c
		}
	}
	clear(p.listings[:])
}

func (d *directory) remove(c *container) {
	if l := d.inRing(c.id.Serial); l != nil {
		*l = listing{}
	} else {
		delete(d.lapped, c.id.Serial)
	}
	if d.count--; len(d.ring) > 1 && 32*d.count < len(d.ring)*pageSize {
		d.resize(len(d.ring) / 2)
	}
}

func (d *directory) resize(pages int) {
	old := d.ring
	d.ring = make([]directoryPage, pages)
	for _, p := range old {
		switch place := d.placeOf(p.number); {
		case p.listings == nil:
		case place.listings == nil:
			*place = p
		default:
			d.lap(&p)
		}
	}
}

func (s *Scheduler) findContainer(id model.ContainerID) (c *container) {
	if l := s.containers.inRing(id.Serial); l != nil {
		c = l.container
	} else {
		c = s.containers.lapped[id.Serial]
	}
	if c == nil || c.id != id {
		return nil
	}
	return c
}

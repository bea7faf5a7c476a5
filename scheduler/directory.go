package scheduler

// pageSize keeps a page that one long-lived container holds on to smaller than two containers.
const pageSize = 32

// directory finds live containers by serial. Serials only rise, so they are kept in pages: a grant
// goes next to the last one, where a plain map would send it to memory that nothing has touched.
type directory struct {
	pages map[uint64]*directoryPage
	count int
}

type directoryPage struct {
	live       int
	containers [pageSize]*container
}

func (d *directory) add(c *container) {
	number := c.id.Serial / pageSize
	p := d.pages[number]
	if p == nil {
		p = &directoryPage{}
		d.pages[number] = p
	}
	p.containers[c.id.Serial%pageSize] = c
	p.live++
	d.count++
}

func (d *directory) remove(c *container) {
	number := c.id.Serial / pageSize
	p := d.pages[number]
	p.containers[c.id.Serial%pageSize] = nil
	if p.live--; p.live == 0 {
		delete(d.pages, number)
	}
	d.count--
}

func (s *Scheduler) findContainer(id ContainerID) *container {
	if p := s.containers.pages[id.Serial/pageSize]; p != nil {
		if c := p.containers[id.Serial%pageSize]; c != nil && c.id == id {
			return c
		}
	}
	return nil
}

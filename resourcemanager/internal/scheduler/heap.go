package scheduler

// ranked is an item that knows its index in a heap, so that it can be moved or taken out.
type ranked[T any] interface {
	before(T) bool
	moveTo(index int)
}

// heap has its first item in items[0]. It is not container/heap, which would allocate for each item that is no pointer.
type heap[T ranked[T]] struct{ items []T }

func (h *heap[T]) add(item T) {
	h.items = append(h.items, item)
	h.settle(item, len(h.items)-1)
}

func (h *heap[T]) remove(i int) {
	last := len(h.items) - 1
	item := h.items[last]
	clear(h.items[last:])
	if h.items = h.items[:last]; i < last {
		h.settle(item, i)
	}
}

// settle puts an item where it belongs, beginning at a gap or at its own place.
func (h *heap[T]) settle(item T, i int) {
	fill := func(with T) {
		h.items[i] = with
		with.moveTo(i)
	}
	for ; i > 0 && item.before(h.items[(i-1)/2]); i = (i - 1) / 2 {
		fill(h.items[(i-1)/2])
	}
	for child := 2*i + 1; child < len(h.items); i, child = child, 2*child+1 {
		if child+1 < len(h.items) && h.items[child+1].before(h.items[child]) {
			child++
		}
		if !h.items[child].before(item) {
			break
		}
		fill(h.items[child])
	}
	fill(item)
}

// bag is a list without order, of items that know their index in it.
type bag[T interface{ moveTo(index int) }] []T

func (b *bag[T]) add(item T) {
	item.moveTo(len(*b))
	*b = append(*b, item)
}

func (b *bag[T]) remove(i int) {
	last := len(*b) - 1
	(*b)[i] = (*b)[last]
	(*b)[i].moveTo(i)
	clear((*b)[last:])
	*b = (*b)[:last]
}

package brasa

import "github.com/brasa-engine/brasa/internal/driver"

func init() {
	driver.Of = func(engine any) *driver.Driver { return engine.(*Engine).driver }
	driver.Inside = func(dataset any) **driver.Lazy { return dataset.(interface{ inside() **driver.Lazy }).inside() }
}

func (d *Dataset[T]) inside() **driver.Lazy  { return &d.lazy }
func (p *Pairs[K, V]) inside() **driver.Lazy { return &p.lazy }

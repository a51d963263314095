export { type Selector, selector } from '../settings/selection.ts'

import { render } from 'preact'
import { App } from './app.js'
import { language } from './words/index.js'
import './styles/base.css'
import './styles/layout.css'
import './styles/diff.css'

document.documentElement.lang = language
render(<App />, document.body)

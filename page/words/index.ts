import { chinese } from './chinese.js'
import { english } from './english.js'

const preferred = navigator.languages.find((name) => /^(en|zh)\b/i.test(name))

export const language = preferred?.toLowerCase().startsWith('zh') ? 'zh-Hans' : 'en'
export const t = language === 'en' ? english : chinese

const times = new Intl.DateTimeFormat(preferred ?? language, {
  month: 'short',
  day: 'numeric',
  hour: 'numeric',
  minute: '2-digit',
})

export const when = (time: number): string => times.format(time)

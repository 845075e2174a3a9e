// A program that has a database open, with one row in its log, until it is killed.
import Database from 'libsql'

const database = new Database(JSON.parse(process.argv[2]).file)
database.exec('pragma journal_mode = wal; create table rows (n); insert into rows values (1)')
console.log('open')
setInterval(() => database.open, 1000)

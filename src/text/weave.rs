//! Every line that a file has had over a series of changes, in order, with who added and removed it. That tells one
//! party's lines from everybody else's, however their changes alternate.

use std::ops::Range;

use super::changes::LineChange;
use super::pieces::Pieces;

/// How many of other people's lines may have come between a line's old place and where an undo puts it back.
const MOST_LINES_MOVED: usize = 50;
const MAX_LINES: usize = 4_000_000;
const MAX_BYTES: usize = 1 << 30;

#[derive(Default)]
pub struct Weave {
    bytes: Vec<u8>,
    cells: Vec<Cell>,
    newline: Vec<u8>,
    own_pieces: u32,
}

#[derive(Clone, Copy)]
struct Cell {
    start: u32,
    end: u32,
    added_by: Author,
    removed_by: Option<Author>,
}

#[derive(Clone, Copy, PartialEq)]
enum Author {
    Others,
    /// By the number of the piece.
    Own(u32),
}

/// Whose step it is, from one text to the next.
#[derive(Clone, Copy, PartialEq)]
pub enum Hand {
    Others,
    Own,
    /// An undo or a redo of the party's changes.
    OwnAgain,
}

/// Where one of the party's pieces has ended up.
#[derive(Clone)]
pub struct Span {
    /// In the latest text.
    pub lines: Range<usize>,
    /// False if later changes have left no trace of it.
    pub shows: bool,
}

impl Cell {
    fn empty(author: Author) -> Cell {
        Cell { start: 0, end: 0, added_by: author, removed_by: Some(author) }
    }

    fn is_without_own(&self) -> bool {
        self.added_by == Author::Others && self.removed_by != Some(Author::Others)
    }
}

impl Weave {
    /// `pieces` must start from the text that the last step led to. Returns the numbers that own pieces get.
    pub fn step(&mut self, pieces: &Pieces, hand: Hand) -> Range<usize> {
        let is_own = hand != Hand::Others;
        if self.cells.is_empty() {
            self.cells = pieces.old.iter().map(|line| self.new_cell(line, Author::Others)).collect();
        }
        let form = pieces.forms[usize::from(pieces.old.is_empty())];
        self.newline = form.encode("\n").unwrap_or_default().into_owned();
        let first = self.own_pieces;
        let mut cells = std::mem::take(&mut self.cells).into_iter().peekable();
        let mut line = 0;
        let mut added = Vec::new();
        for change in &pieces.changes {
            let author = if is_own { Author::Own(self.own_pieces) } else { Author::Others };
            self.own_pieces += u32::from(is_own);
            while let Some(mut cell) = cells.next_if(|cell| cell.removed_by.is_some() || line < change.old.end) {
                if cell.removed_by.is_none() {
                    cell.removed_by = change.old.contains(&line).then_some(author);
                    line += 1;
                }
                self.cells.push(cell);
            }
            added.push(self.cells.len()..self.cells.len() + change.new.len());
            for line in &pieces.new[change.new.clone()] {
                let cell = self.new_cell(line, author);
                self.cells.push(cell);
            }
            // An empty cell keeps the piece's place, whatever becomes of its lines.
            self.cells.extend(is_own.then_some(Cell::empty(author)));
        }
        self.cells.extend(cells);
        for cells in added.iter().filter(|_| hand != Hand::Own) {
            if !self.recognize(cells, 0) && hand == Hand::OwnAgain {
                self.recognize(cells, MOST_LINES_MOVED);
            }
        }
        first as usize..self.own_pieces as usize
    }

    /// New lines that all stood here before, or up to `reach` lines away, are those same lines and keep their authors.
    fn recognize(&mut self, new: &Range<usize>, reach: usize) -> bool {
        let is_alive = |at: &usize| self.cells[*at].removed_by.is_none();
        let start = (0..new.start).rev().filter(is_alive).nth(reach).unwrap_or(0);
        let end = (new.end..self.cells.len()).filter(is_alive).nth(reach).unwrap_or(self.cells.len());
        let mut gone = (start..end).filter(|at| !is_alive(at));
        let twin = |cell: &Cell| gone.find(|at| self.text_of(&self.cells[*at]) == self.text_of(cell));
        let Some(twins) = self.cells[new.clone()].iter().map(twin).collect::<Option<Vec<_>>>() else { return false };
        for (new, twin) in new.clone().zip(twins) {
            self.cells[new].added_by = self.cells[twin].added_by;
            self.cells[twin] = Cell::empty(Author::Others);
        }
        true
    }

    fn new_cell(&mut self, line: &[u8], added_by: Author) -> Cell {
        let start = self.bytes.len() as u32;
        self.bytes.extend_from_slice(line);
        Cell { start, end: self.bytes.len() as u32, added_by, removed_by: None }
    }

    fn text_of(&self, cell: &Cell) -> &[u8] {
        &self.bytes[cell.start as usize..cell.end as usize]
    }

    pub fn has_room_for(&self, pieces: &Pieces) -> bool {
        let added: usize = pieces.changes.iter().map(|change| change.new.len()).sum();
        self.bytes.len() <= MAX_BYTES && self.cells.len().max(pieces.old.len()) + added <= MAX_LINES
    }

    /// The latest text as it would be without the party's changes.
    pub fn without_own(&self) -> Vec<u8> {
        let mut text = Vec::new();
        for cell in self.cells.iter().filter(|cell| cell.is_without_own()) {
            // The line before may once have been the last.
            if !text.is_empty() && !text.ends_with(&self.newline) {
                text.extend_from_slice(&self.newline);
            }
            text.extend_from_slice(self.text_of(cell));
        }
        text
    }

    /// By the number of the piece.
    pub fn spans(&self) -> Vec<Span> {
        let mut spans: Vec<Option<Span>> = vec![None; self.own_pieces as usize];
        let mut line = 0;
        for cell in &self.cells {
            let end = line + usize::from(cell.removed_by.is_none());
            for author in [Some(cell.added_by), cell.removed_by] {
                if let Some(Author::Own(piece)) = author {
                    let span = spans[piece as usize].get_or_insert(Span { lines: line..end, shows: false });
                    span.lines.end = end;
                    span.shows |= cell.is_without_own() != cell.removed_by.is_none();
                }
            }
            line = end;
        }
        spans.into_iter().flatten().collect()
    }

    /// For each piece of a next change: whether it alters a line that the party added, or brings back one that it removed.
    pub fn contested(&self, pieces: &Pieces) -> Vec<bool> {
        let alive: Vec<usize> = (0..self.cells.len()).filter(|at| self.cells[*at].removed_by.is_none()).collect();
        let contests = |change: &LineChange| {
            let start = change.old.start.checked_sub(1).map_or(0, |before| alive[before] + 1);
            let end = alive.get(change.old.end).copied().unwrap_or(self.cells.len());
            let added: foldhash::HashSet<&[u8]> = pieces.new[change.new.clone()].iter().copied().collect();
            self.cells[start..end].iter().any(|cell| match cell.removed_by {
                None => cell.added_by != Author::Others,
                Some(author) => author != Author::Others && added.contains(self.text_of(cell)),
            })
        };
        pieces.changes.iter().map(contests).collect()
    }
}
